"""What the control charts share: checks of a history, covariance, calibration and change points."""
