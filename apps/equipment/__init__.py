"""The register of equipment, its logbook, and the results that its faults put in doubt."""
