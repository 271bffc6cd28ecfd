// Uses Hookline through the npm package svix, as a program that was written for Svix does.
import assert from "node:assert/strict";
import { webcrypto } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as pause } from "node:timers/promises";
import { Svix, Webhook, messageInRaw } from "svix";

globalThis.crypto ??= webcrypto; // Node 18 lacks the global.

const [serverUrl, adminToken, version] = process.argv.slice(2);
assert.match(serverUrl, /^http:\/\/127\.0\.0\.1:\d+$/); // Without one, the SDK calls Svix's hosted service.
const connect = (token) => new Svix(token, { serverUrl });
const svix = connect(adminToken);

// What the second major version renamed.
const [typesField, put, putHeaders] = version.startsWith("1.") ? ["filterTypes", "update", "updateHeaders"] : ["eventTypes", "upsert", "setHeaders"];
const [SUCCESS, FAIL] = [0, 2];
const withContent = { withContent: true };

const received = [];
let broken = true;
const receiver = createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  received.push({ path: request.url, headers: request.headers, body: Buffer.concat(chunks).toString() });
  const fails = request.url === "/broken" && broken;
  response.writeHead(fails ? 503 : 200).end(fails ? "down" : "thanks");
});
await once(receiver.listen(0, "127.0.0.1"), "listening");
const at = (path) => `http://127.0.0.1:${receiver.address().port}${path}`;

// until has no limit of its own: the test that runs this script has one.
async function until(find) {
  for (;;) {
    const found = await find();
    if (found) return found;
    await pause(50);
  }
}
const deliveryOf = (message) => until(() => received.find((r) => r.headers["svix-id"] === message.id));
const verify = (key, request) => new Webhook(key).verify(request.body, request.headers);
const ids = (items) => items.map((item) => item.id);

async function all(list) {
  const items = [];
  for (let page = { done: false }; !page.done; items.push(...page.data)) {
    page = await list({ limit: 2, iterator: page.iterator });
    assert.ok(page.data.length <= 2);
  }
  return items;
}

async function refused(call, status, code) {
  const error = await call.then(() => assert.fail(`no ${status}`), (error) => error);
  assert.equal(error.code, status, error);
  if (code) assert.deepEqual([error.body.code, typeof error.body.detail], [code, "string"]);
  return error.body;
}

async function invalid(call, ...loc) {
  const [fault] = (await refused(call, 422)).detail;
  assert.deepEqual([fault.loc, fault.type], [loc, "value_error"]);
  assert.ok(fault.msg);
}

async function native(method, path, scheme, body) {
  const answer = await fetch(`${serverUrl}/api/${path}`, {
    method, body: JSON.stringify(body), headers: { authorization: `Bearer ${adminToken}`, "x-scheme": scheme },
  });
  assert.ok(answer.ok, await answer.clone().text());
  return answer.json();
}

async function step(name, run) {
  await run();
  console.log("passed:", name);
}

await step("applications", async () => {
  await svix.health.get();
  const uid = "auth0|Ab/c";
  const app = await svix.application.create({ name: "Acme", uid, metadata: { plan: "gold" }, throttleRate: 50 });
  assert.deepEqual([app.name, app.uid, app.metadata, app.throttleRate], ["Acme", uid, { plan: "gold" }, 50]);
  assert.ok(app.createdAt.getTime() > 0);
  assert.deepEqual(await svix.application.get(uid), app);
  assert.deepEqual(await svix.application.getOrCreate({ name: "Another", uid }), app);
  await refused(svix.application.create({ name: "Another", uid }), 409, "conflict");
  await refused(svix.application.get(uid.toLowerCase()), 404, "not_found");
  assert.equal((await native("GET", `Scheme/${app.id}`, app.id)).limits.deliveriesPerSecond, 50);

  assert.deepEqual((await svix.application.patch(uid, { name: "Acme Ltd" })).metadata, { plan: "gold" });
  const replaced = await svix.application[put](app.id, { name: "Acme Inc", uid });
  assert.deepEqual([replaced.id, replaced.metadata, replaced.throttleRate], [app.id, {}, null]);
  const made = await svix.application[put]("made-by-put", { name: "Put" });
  assert.equal(made.uid, "made-by-put");

  const keyed = () => svix.application.create({ name: "Keyed" }, { idempotencyKey: "one" });
  const first = await keyed();
  assert.deepEqual(await keyed(), first);
  await native("POST", "Scheme", "*", { id: "native", name: "Native" });
  const oldestFirst = ["default", app.id, made.id, first.id, "native"];
  assert.deepEqual(ids(await all((o) => svix.application.list(o))), oldestFirst);
  assert.deepEqual(ids(await all((o) => svix.application.list({ ...o, order: "descending" }))), [...oldestFirst].reverse());
  const second = await svix.application.list({ limit: 2, iterator: (await svix.application.list({ limit: 2 })).iterator });
  assert.deepEqual(ids((await svix.application.list({ limit: 2, iterator: second.prevIterator })).data), oldestFirst.slice(0, 2));

  await svix.application.delete(uid);
  await refused(svix.application.get(app.id), 404, "not_found");
});

await step("event types", async () => {
  const schemas = { 1: { type: "object", examples: [{ total: 7 }] } };
  await svix.eventType.create({ name: "order.paid", description: "Paid", schemas });
  await refused(svix.eventType.create({ name: "order.paid", description: "Again" }), 409, "conflict");
  await svix.eventType[put]("order.created", { description: "Created" });
  await svix.eventType.create({ name: "order.lost", description: "Lost" });
  const patched = await svix.eventType.patch("order.paid", { deprecated: true });
  assert.deepEqual([patched.description, patched.deprecated, patched.schemas], ["Paid", true, schemas]);
  const listed = await all((o) => svix.eventType.list({ ...o, ...withContent }));
  assert.deepEqual(listed.map((t) => t.name), ["order.created", "order.lost", "order.paid"]);
  assert.deepEqual(listed[2], await svix.eventType.get("order.paid"));
  await svix.eventType.delete("order.lost");
  assert.equal((await svix.eventType.get("order.lost")).archived, true);
  assert.deepEqual([(await svix.eventType.list()).data.length, (await svix.eventType.list({ includeArchived: true })).data.length], [2, 3]);
  assert.equal((await svix.eventType.create({ name: "order.lost", description: "Back" })).archived, false);
  await svix.eventType.delete("order.lost", { expunge: true });
  await refused(svix.eventType.get("order.lost"), 404, "not_found");
});

const shop = await svix.application.create({ name: "Shop", uid: "shop" });
const secret = "whsec_" + Buffer.from("the receiver's own signing key").toString("base64");

await step("endpoints", async () => {
  const endpoint = await svix.endpoint.create("shop", { url: at("/main"), uid: "main", secret, [typesField]: ["order.created"], metadata: { a: "b" } });
  assert.deepEqual([endpoint[typesField], endpoint.channels, endpoint.disabled], [["order.created"], null, false]);
  assert.deepEqual(await svix.endpoint.get(shop.id, "main"), endpoint);
  assert.deepEqual(await svix.endpoint.getSecret("shop", endpoint.id), { key: secret });
  await refused(svix.endpoint.create("shop", { url: at("/main"), uid: "main" }), 409, "conflict");
  const hook = await native("GET", `Webhook/${endpoint.id}`, shop.id);
  assert.deepEqual([hook.signature, hook.policy.preset, hook.eventTypes], ["svix", "svix", ["order.created"]]);

  await svix.endpoint[putHeaders]("shop", "main", { headers: { "X-Team": "a", "X-Old": "b", Authorization: "Bearer theirs" } });
  await svix.endpoint.patchHeaders("shop", "main", { headers: { "x-team": "c" }, deleteHeaders: ["x-old"] });
  assert.deepEqual(await svix.endpoint.getHeaders("shop", "main"), { headers: { "x-team": "c" }, sensitive: ["Authorization"] });

  const off = await svix.endpoint.patch("shop", "main", { disabled: true });
  assert.deepEqual([off.disabled, off[typesField]], [true, ["order.created"]]);
  const on = await svix.endpoint[put]("shop", "main", { url: at("/main"), uid: "main", [typesField]: ["order.created", "order.paid"] });
  assert.deepEqual([on.id, on.disabled, on.metadata], [endpoint.id, false, {}]);

  const extra = [await svix.endpoint[put]("shop", "extra", { url: at("/extra") }), await native("POST", "Webhook", shop.id, { url: at("/extra") })];
  assert.deepEqual(ids(await all((o) => svix.endpoint.list("shop", o))), ids([extra[1], extra[0], endpoint]));
  for (const id of ids(extra)) await svix.endpoint.delete("shop", id);
  await refused(svix.endpoint.get("shop", "extra"), 404, "not_found");
});

await step("messages", async () => {
  const payload = { total: 120, note: "ünïcode <&>" };
  const send = (more, options) => svix.message.create("shop", { eventType: "order.created", payload, ...more }, options);
  const plain = await send({}, withContent);
  assert.match(plain.id, /^msg_/);
  assert.deepEqual([plain.payload, plain.eventId], [payload, null]);
  const request = await deliveryOf(plain);
  assert.deepEqual([request.body, request.headers["x-team"], request.headers.authorization], [JSON.stringify(payload), "c", "Bearer theirs"]);
  verify(secret, request);
  assert.throws(() => verify(secret, { ...request, body: request.body + " " }));

  const named = await send({ eventId: "order/1042", channels: ["eu"] });
  await refused(send({ eventId: "order/1042" }), 409, "conflict");
  const read = await svix.message.get("shop", "order/1042", withContent);
  assert.deepEqual([read.id, read.eventId, read.payload, read.channels], [named.id, "order/1042", payload, ["eu"]]);
  const keyed = await send({}, { idempotencyKey: "one" });
  assert.deepEqual(await send({}, { idempotencyKey: "one" }), keyed);
  const both = await send({ eventId: "both" }, { idempotencyKey: "two" });
  assert.deepEqual(await send({ eventId: "both" }, { idempotencyKey: "two" }), both);
  const raw = await svix.message.create("shop", messageInRaw("order.paid", '{ "total" : 1.10 }'));
  assert.equal((await deliveryOf(raw)).body, '{ "total" : 1.10 }');

  await until(async () => (await svix.endpoint.getStats("shop", "main")).success >= 5);
  assert.deepEqual(ids(await all((o) => svix.message.list("shop", o))), ids([raw, both, keyed, named, plain]));
  assert.deepEqual(ids((await svix.message.list("shop", { eventTypes: ["order.paid", "order.lost"] })).data), [raw.id]);
  assert.deepEqual(ids((await svix.message.list("shop", { channel: "eu" })).data), [named.id]);
  assert.deepEqual((await svix.message.list("shop", { before: new Date(0) })).data, []);
  assert.equal((await native("GET", `Event/${plain.id}`, shop.id)).data, JSON.stringify(payload));

  await svix.endpoint.rotateSecret("shop", "main", {});
  const { key } = await svix.endpoint.getSecret("shop", "main");
  assert.notEqual(key, secret);
  const example = await deliveryOf(await svix.endpoint.sendExample("shop", "main", { eventType: "order.paid" }));
  assert.equal(example.body, '{"total":7}');
  for (const either of [secret, key]) verify(either, example);

  await send({ eventId: "zákazník 注文" });
  verify(key, await deliveryOf({ id: encodeURIComponent("zákazník 注文") }));

  await svix.message.expungeContent("shop", named.id);
  assert.deepEqual((await svix.message.get("shop", named.id, withContent)).payload, { expired: true });

  await svix.message.create("newcomer", { eventType: "order.created", payload, application: { name: "Newcomer", uid: "newcomer" } });
  assert.equal((await svix.application.get("newcomer")).name, "Newcomer");
});

await step("attempts", async () => {
  // Without retries, a failure is final at once.
  await native("POST", "Scheme", "*", { id: "outage", defaultPolicy: { schedule: [] } });
  const endpoint = await svix.endpoint.create("outage", { url: at("/broken") });
  const since = new Date(Date.now() - 3600_000);
  const messages = [];
  for (const n of [1, 2, 3]) messages.push(await svix.message.create("outage", { eventType: "order.created", payload: { n } }));
  const counted = (field, count) => until(async () => (await svix.endpoint.getStats("outage", endpoint.id))[field] === count);
  const attempts = (options) => all((o) => svix.messageAttempt.listByEndpoint("outage", endpoint.id, { ...o, ...options }));
  await counted("fail", 3);

  const [{ id }] = messages;
  const [failed] = (await svix.messageAttempt.listByMsg("outage", id, withContent)).data;
  assert.deepEqual(
    [failed.status, failed.statusText, failed.responseStatusCode, failed.response, failed.triggerType, failed.msgId, failed.endpointId, failed.url],
    [FAIL, "fail", 503, "down", 0, id, endpoint.id, endpoint.url],
  );
  assert.deepEqual(await svix.messageAttempt.get("outage", id, failed.id), failed);

  broken = false;
  const resend = () => svix.messageAttempt.resend("outage", id, endpoint.id, { idempotencyKey: "one" });
  await resend();
  await counted("success", 1);
  await resend(); // The attempts are counted below.
  const history = (await svix.messageAttempt.listByMsg("outage", id)).data;
  assert.deepEqual(history.map((a) => [a.status, a.triggerType]), [[SUCCESS, 1], [FAIL, 0]]);
  const destinations = (await svix.messageAttempt.listAttemptedDestinations("outage", id)).data;
  assert.deepEqual(destinations.map((d) => [d.id, d.status]), [[endpoint.id, SUCCESS]]);
  const unsent = await all((o) => svix.messageAttempt.listAttemptedMessages("outage", endpoint.id, { ...o, status: FAIL }));
  assert.deepEqual(ids(unsent).sort(), ids(messages.slice(1)).sort());

  assert.equal((await svix.endpoint.recover("outage", endpoint.id, { since })).status, "finished");
  await counted("success", 3);
  assert.equal(new Set(ids(await attempts())).size, 6);
  assert.deepEqual((await attempts({ status: FAIL })).map((a) => a.responseStatusCode), [503, 503, 503]);
  assert.deepEqual((await attempts({ statusCodeClass: 200, withMsg: true })).map((a) => a.msg.id).sort(), ids(messages).sort());

  const late = await svix.endpoint.create("outage", { url: at("/late") });
  await svix.endpoint.replayMissing("outage", late.id, { since });
  await until(() => received.filter((r) => r.path === "/late").length === 3);

  await refused(svix.messageAttempt.expungeContent("outage", id, failed.id), 501);
  await svix.message.expungeContent("outage", id);
  await svix.messageAttempt.expungeContent("outage", id, failed.id);
  assert.equal((await svix.messageAttempt.get("outage", id, failed.id)).response, "EXPUNGED");
});

await step("portal", async () => {
  const access = await svix.authentication.appPortalAccess("shop", {});
  assert.ok(access.url.startsWith(serverUrl + "/"));
  const customer = connect(access.token);
  assert.equal((await customer.endpoint.patch("shop", "main", { description: "Ours" })).description, "Ours");
  await refused(customer.endpoint.list("outage"), 403, "insufficient_access");
  await customer.authentication.logout();
  await refused(customer.endpoint.list("shop"), 401, "authentication_failed");

  const reader = connect((await svix.authentication.appPortalAccess("shop", { readOnly: true })).token);
  assert.deepEqual(await reader.endpoint.getHeaders("shop", "main"), { headers: {}, sensitive: ["Authorization", "x-team"] });
  await refused(reader.endpoint.getSecret("shop", "main"), 403, "insufficient_access");
  await svix.authentication.expireAll("shop", {});
  await refused(reader.endpoint.list("shop"), 401, "authentication_failed");
  await refused(svix.authentication.logout(), 403, "insufficient_access");
});

await step("refusals", async () => {
  const message = { eventType: "order.created", payload: {} };
  await refused(svix.message.create("nobody", message), 404, "not_found");
  await refused(svix.message.get("shop", "nothing"), 404, "not_found");
  await invalid(svix.message.create("shop", { ...message, eventType: "not a type" }), "body", "eventType");
  await invalid(svix.message.create("shop", { ...message, tags: ["a"] }), "body", "tags");
  await invalid(svix.message.create("shop", { ...message, deliverAt: new Date() }), "body", "deliverAt");
  await invalid(svix.endpoint.create("shop", { url: "nowhere" }), "body", "url");
  await invalid(svix.endpoint.create("shop", { url: at("/"), [typesField]: [] }), "body", typesField);
  await invalid(svix.application.create({ name: "" }), "body", "name");
  await invalid(svix.application.list({ iterator: "made up" }), "query", "iterator");
  await invalid(svix.application.list({ limit: 0 }), "query", "limit");
  await refused(svix.integration.list("shop"), 501);
  await refused(svix.message.expungeAllContents("shop"), 501);
});

receiver.close();
receiver.closeAllConnections();
