from flask import request


def main():
    return {"greeting": f"Hello, {request.args.get('name', 'world')}!"}
