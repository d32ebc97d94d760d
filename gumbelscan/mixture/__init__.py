"""Gumbel mixtures over depth: the density, the component count and the EM kernel."""
