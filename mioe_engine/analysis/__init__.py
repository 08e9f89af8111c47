"""Statistics and analyses of a study's stored outcomes, exposed through `Results`. No module imports torch."""
