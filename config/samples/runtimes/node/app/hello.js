export default async ({ request }) => {
  const name = request.query.name ?? "world";
  console.log(`greeting ${name}`);
  return { status: 200, body: { greeting: `Hello, ${name}!` } };
};
