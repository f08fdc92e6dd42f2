follow({
  running: false,
  revisions: {
    "run": 1798883354.581471,
    "track main": 3.0001,
  },
});
