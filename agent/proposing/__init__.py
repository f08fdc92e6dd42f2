"""The model's side: what it is shown, where it works, and what it sends back."""
