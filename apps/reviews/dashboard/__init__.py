"""What the home page, the daily digest and the dashboard's endpoints show."""
