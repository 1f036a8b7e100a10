"""Array routines that several features use, each written once, for arrays of any library."""
