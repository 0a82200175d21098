"""Files in and out: tables, time series, models, predictions and exports."""
