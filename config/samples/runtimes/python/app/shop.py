from flask import Flask, url_for

app = Flask(__name__)


@app.get("/healthz")
def health():
    return "open"


@app.get("/orders/<int:number>")
def order(number):
    print(f"looking up {number}")
    return {"order": number, "next": url_for("order", number=number + 1)}
