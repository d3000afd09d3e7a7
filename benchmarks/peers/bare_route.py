"""A FastAPI route that makes one durable commit, and checks nothing. Usage: bare_route.py PATH_OR_URL PORT"""

import sqlite3
import sys
import threading

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

db, port = sys.argv[1:]
if db.startswith("postgresql://"):
    import psycopg

    connection, mark = psycopg.connect(db, autocommit=True), "%s"
else:
    connection, mark = sqlite3.connect(db, isolation_level=None, check_same_thread=False), "?"
    connection.execute("PRAGMA synchronous=EXTRA")
connection.execute("CREATE TABLE forecast (event TEXT, probability REAL)")
one_writer = threading.Lock()
app = FastAPI()


class Forecast(BaseModel):
    event: str
    probability: float


@app.get("/healthz")
def health():
    return {"ok": True}


@app.post("/api/add")
def add(forecast: Forecast):
    with one_writer:
        connection.execute(f"INSERT INTO forecast VALUES ({mark}, {mark})", (forecast.event, forecast.probability))
    return {"ok": True}


uvicorn.run(app, port=int(port), access_log=False, log_level="warning")
