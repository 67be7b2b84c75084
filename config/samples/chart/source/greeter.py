def main() -> str:
    return "Hello from a chart\n"
