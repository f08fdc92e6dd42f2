follow({
  running: false,
  revisions: {
    "run": 1798883097.948629,
    "track self_evolve": 10.0001,
    "track long_horizon": 10.0001,
  },
});
