"""One file a provider. Each has `connect(name, options)`, which returns a `base.Provider`."""
