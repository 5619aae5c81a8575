"""Gradient descent: `neuron` trains one layer, and `backpropagation` a stack of them."""
