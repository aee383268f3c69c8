"""Playing episodes with a Hugging Face chat model."""
