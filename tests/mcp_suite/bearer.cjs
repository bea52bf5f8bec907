// The suite has no option for a token. This adds one to each request, as a user's client would.
require("node:diagnostics_channel").subscribe("undici:request:create", ({ request }) =>
  request.addHeader("authorization", `Bearer ${process.env.BEARER}`),
);
