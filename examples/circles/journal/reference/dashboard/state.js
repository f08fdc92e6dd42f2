follow({
  running: false,
  revisions: {
    "run": 1798883126.062835,
    "track main": 2.0001,
  },
});
