from ascpy.frontend.device_calls import run_without_result  # noqa: F401
