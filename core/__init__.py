"""The document, the classifier contract and the explainers. Knows no concrete model."""
