// The one place where a connection to any engine gets its password and its socket.
import { type Endpoint, resolveEndpoint } from '../../config/endpoint.ts';
import { RivetError } from '../../errors/rivet-error.ts';
import type { SourceOptions } from '../source.ts';
import { type Dial, dialDirectly } from './dial.ts';
import { runPasswordCommand } from './password-command.ts';

export interface Route extends Endpoint {
  dial: Dial;
}

/**
 * Runs an engine's `logIn` with secrets that were read just now. `isRefusal` tells from the cause of its failure
 * whether the server turned the login down.
 */
export async function reach<Link>(
  { settings, signal }: Pick<SourceOptions, 'settings' | 'signal'>,
  logIn: (route: Route) => Promise<Link>,
  isRefusal: (cause: unknown) => boolean,
): Promise<Link> {
  const { ssh, passwordCommand } = settings;
  const endpoint = resolveEndpoint(settings);
  const dial = ssh ? await (await import('./tunnel.ts')).openTunnel(ssh, signal) : dialDirectly;
  if (!passwordCommand) return logIn({ ...endpoint, dial });
  const password = await runPasswordCommand(passwordCommand, signal);
  try {
    return await logIn({ ...resolveEndpoint(settings, password), dial });
  } catch (thrown) {
    if (!(thrown instanceof RivetError && isRefusal(thrown.cause))) throw thrown;
    const message = `${thrown.message} The password came from \`password_command\`, and may have expired.`;
    throw new RivetError('SOURCE_CONNECT_FAILED', message, { cause: thrown.cause, transient: 'connection' });
  }
}
