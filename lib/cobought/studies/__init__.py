"""Simulations of what overfitting costs."""
