"""Guards: small rules that follow the mode and the user's own. Each says how the model can recover."""
