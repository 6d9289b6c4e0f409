"""What every part needs: errors, options, the registries, safe files and downloads."""
