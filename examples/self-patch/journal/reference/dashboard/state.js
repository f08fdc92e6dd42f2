follow({
  running: false,
  revisions: {
    "run": 1798883001.070444,
    "track main": 1.0001,
  },
});
