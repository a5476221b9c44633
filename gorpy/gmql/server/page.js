// What comes from the server is only ever set as textContent, so that no name can become markup.
"use strict";

const REFRESH_MILLISECONDS = 1000;
const find = (selector, within = document) => within.querySelector(selector);
const rows = new Map();
let shownLog = null;
// Counts the logins and logouts. A reply to a request from before the last one is another user's.
let visit = 0;
class LateReply extends Error {}

// Make a request, and give the text of its reply. Every request goes through here, so no late reply reaches the page.
async function call(path, options = {}, token = sessionStorage.token ?? "") {
  const askedIn = visit;
  let reply, text;
  try {
    reply = await fetch(path, { headers: { "X-Auth-Token": token }, ...options });
    text = await reply.text();
  } catch (error) {
    if (askedIn === visit) throw error;
  }
  if (askedIn !== visit) throw new LateReply();
  if (reply.status === 401) leave();
  if (!reply.ok) throw new Error(JSON.parse(text).error);
  return text;
}

// Forget the user, all that is shown, and the replies that are still to come.
function leave() {
  visit += 1;
  sessionStorage.clear();
  rows.clear();
  shownLog = null;
  for (const selector of ["tbody", "#log", "#log-title", "#problem"]) find(selector).replaceChildren();
  find("#none").hidden = true;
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
    if (!(error instanceof LateReply)) find("#problem").textContent = error.message;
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
  const { jobs } = JSON.parse(await call("jobs"));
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
    const job = shownLog;
    const { log } = JSON.parse(await call(`jobs/${job.id}/log`));
    if (job !== shownLog) return; // another job's has been asked for since
    setText(find("#log-title"), `Log of ${job.name}`);
    setText(find("#log"), log.join("\n"));
  }
}

find("#login").onsubmit = (event) => {
  event.preventDefault();
  leave();
  act(async () => {
    const body = JSON.stringify(Object.fromEntries(new FormData(event.target)));
    const session = JSON.parse(await call("login", { method: "POST", body }));
    Object.assign(sessionStorage, { token: session.authToken, user: session.username });
    event.target.reset();
  });
};
find("#logout").onclick = () => {
  const token = sessionStorage.token;
  leave(); // at once, however slow the server is
  act(() => call("logout", {}, token));
};
setInterval(act, REFRESH_MILLISECONDS);
act();
