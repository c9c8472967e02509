"""The experiments of Liu et al. and Lu et al., each as one call on a table of readings."""
