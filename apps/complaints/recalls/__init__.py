"""Shipments, and the recalls that follow them to each consignee."""
