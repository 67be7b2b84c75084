export default {
  fetch(request: Request): Response {
    const timeZone = new URL(request.url).searchParams.get("zone") ?? "UTC";
    return Response.json({ timeZone, time: new Date().toLocaleTimeString("en-GB", { timeZone }) });
  },
};
