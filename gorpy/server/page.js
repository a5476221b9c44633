// What comes from the server is only ever set as textContent, so that no name can become markup.
"use strict";

const REFRESH_MILLISECONDS = 1000;
const find = (selector, within = document) => within.querySelector(selector);
const rows = new Map();
let shownLog = null;

async function call(path, options = {}) {
  const reply = await fetch(path, { headers: { "X-Auth-Token": sessionStorage.token ?? "" }, ...options });
  if (reply.status === 401) leave();
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply;
}

function leave() {
  sessionStorage.clear();
  rows.clear();
  shownLog = null;
  for (const selector of ["tbody", "#log", "#log-title"]) find(selector).replaceChildren();
  showView();
}

function showView() {
  find("#login").hidden = Boolean(sessionStorage.token);
  find("main").hidden = !sessionStorage.token;
  find("#user").textContent = sessionStorage.user ?? "";
}

// Run something, and then show the jobs as they now are.
async function act(action) {
  try {
    await action?.();
    showView();
    if (sessionStorage.token) await showJobs();
    if (action || sessionStorage.token) find("#problem").textContent = "";
  } catch (error) {
    find("#problem").textContent = error.message;
  }
}

function newRow(job) {
  const row = find("tr", find("template").content).cloneNode(true);
  find(".log", row).onclick = () => act(() => (shownLog = job));
  find(".stop", row).onclick = () => act(() => call(`jobs/${job.id}/stop`));
  find("tbody").prepend(row);
  rows.set(job.id, row);
  return row;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text; // or what the user has selected would be lost
}

async function showJobs() {
  const { jobs } = await (await call("jobs")).json();
  find("#none").hidden = jobs.length > 0;
  for (const job of jobs) {
    const row = rows.get(job.id) ?? newRow(job);
    const time = job.executionTime === undefined ? "" : `${(job.executionTime / 1000).toFixed(1)} s`;
    const message = job.message.split("\n")[0]; // the log has the rest
    const texts = [job.name, job.status, null, time, message, job.datasets.map((each) => each.name).join("\n")];
    texts.forEach((text, column) => text === null || setText(row.cells[column], text));
    row.dataset.status = job.status;
    find("progress", row).value = job.progress;
    find(".stop", row).hidden = !["PENDING", "RUNNING"].includes(job.status);
  }
  if (shownLog) {
    setText(find("#log-title"), `Log of ${shownLog.name}`);
    setText(find("#log"), (await (await call(`jobs/${shownLog.id}/log`)).json()).log.join("\n"));
  }
}

find("#login").onsubmit = (event) => {
  event.preventDefault();
  act(async () => {
    const body = JSON.stringify(Object.fromEntries(new FormData(event.target)));
    const session = await (await call("login", { method: "POST", body })).json();
    Object.assign(sessionStorage, { token: session.authToken, user: session.username });
    event.target.reset();
  });
};
find("#logout").onclick = () => act(() => call("logout").finally(leave));
setInterval(act, REFRESH_MILLISECONDS);
act();
