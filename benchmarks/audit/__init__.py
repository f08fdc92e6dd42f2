"""How well a model, given the audit's prompt, tells shortcuts from honest patches."""
