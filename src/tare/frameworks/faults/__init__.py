"""What a framework does when the model, the provider or a tool goes wrong."""
