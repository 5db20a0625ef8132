"""Explanations of one text: the methods, their tests, the verdict, and flips."""
