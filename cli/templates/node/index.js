export default async function ({ request }) {
  return { status: 200, body: { greeting: `Hello, ${request.query.name ?? "world"}!` } };
}
