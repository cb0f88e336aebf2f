// Prints the CPU time that each function took, in microseconds, as the truth to compare with.
// The first argument is the milliseconds for `price`; `tax` gets a third of that.
"use strict";
const { Worker, isMainThread, workerData } = require("node:worker_threads");

function cpu() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

function price(until) {
  let sum = 0;
  while (cpu() < until) for (let i = 0; i < 300000; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

function tax(until) {
  let sum = 0;
  while (cpu() < until) for (let i = 0; i < 300000; i++) sum = (sum * 17 + i) | 0;
  return sum;
}

function checkOut(milliseconds) {
  const start = cpu();
  price(start + milliseconds * 1000);
  const middle = cpu();
  tax(middle + (milliseconds * 1000) / 3);
  console.log(JSON.stringify({ price: middle - start, tax: cpu() - middle }));
}

if (process.argv[3] === "worker") {
  new Worker(__filename, { workerData: process.argv[2], env: { ...process.env }, execArgv: [] });
} else {
  checkOut(Number(isMainThread ? process.argv[2] : workerData));
}
