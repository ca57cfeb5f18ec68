/** One client for each distinct `settings`, so that many exports share connections and sign in once. */
export function sharedClients<Settings, Client>(
  connect: (settings: Settings) => Client,
): (settings: Settings) => Client {
  const clients = new Map<string, Client>();
  return (settings) => {
    const key = JSON.stringify(settings);
    const client = clients.get(key) ?? connect(settings);
    clients.set(key, client);
    return client;
  };
}
