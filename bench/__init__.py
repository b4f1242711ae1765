"""Speed, accuracy and memory of regfast beside its peers. See README.md."""
