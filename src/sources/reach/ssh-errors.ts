// Each failure names its hop: from here to the bastion, or from the bastion to the database.
import { formatHost } from '../../config/connection-url.ts';
import type { SshSettings } from '../../config/settings.ts';
import { messageOf, RivetError, systemCode, type TransientCause } from '../../errors/rivet-error.ts';
import { isUnreachable } from '../sql/errors.ts';
import type { Peer } from './dial.ts';

/** Why a channel was not opened (RFC 4254, 5.1). */
const connectFailed = 2;
const resourceShortage = 4;

/** `cause` comes from ssh2, whose `level` tells the stage, or from the socket; with none, the bastion hung up. */
export function loginFailed(ssh: SshSettings, cause?: Error & { level?: string }): RivetError {
  const code = systemCode(cause);
  if (cause instanceof RivetError || code === 'EMFILE' || code === 'ENFILE') return RivetError.from(cause);
  const failed = (remedy: string, transient?: TransientCause): RivetError => {
    const reason = cause ? cause.message || code : 'it hung up';
    const message = `Cannot log in to the SSH host ${formatHost(ssh)} as ${ssh.user}: ${reason}. ${remedy}`;
    return new RivetError('SOURCE_SSH_FAILED', message, { cause, transient });
  };
  switch (cause?.level) {
    case 'agent':
      return failed('Check that SSH_AUTH_SOCK leads to a running agent.');
    case 'client-authentication':
      return failed("Check `ssh.user`, and that the key is among that user's authorized_keys.");
    case 'handshake':
      return failed("Check the host's key types and ciphers.");
    default:
      return isUnreachable(cause)
        ? failed('Check `ssh.host` and `ssh.port`.', 'unreachable')
        : failed("Check the network and the host's log.", 'connection');
  }
}

export function tunnelLost(ssh: SshSettings, cause?: Error): RivetError {
  const reason = cause ? ` (${cause.message})` : '';
  const message = `The SSH connection to ${formatHost(ssh)} was lost${reason}. Check the network, then run again.`;
  return new RivetError('SOURCE_SSH_FAILED', message, { cause, transient: 'connection' });
}

export function channelRefused(ssh: SshSettings, peer: Peer, cause: unknown): RivetError {
  const reason = cause instanceof Error && 'reason' in cause ? cause.reason : undefined;
  if (reason === undefined) return tunnelLost(ssh);
  const database = 'path' in peer ? peer.path : formatHost(peer);
  const said = `The SSH host ${formatHost(ssh)} did not connect to the database at ${database}: ${messageOf(cause)}.`;
  if (reason === connectFailed) {
    const remedy = 'Check the host and port as seen from there, and that the server runs.';
    return new RivetError('SOURCE_CONNECT_FAILED', `${said} ${remedy}`, { cause, transient: 'unreachable' });
  }
  return reason === resourceShortage
    ? new RivetError('SOURCE_SSH_FAILED', `${said} Lower \`parallel\`.`, { cause, transient: 'resources' })
    : new RivetError('SOURCE_SSH_FAILED', `${said} Allow it there: see AllowTcpForwarding and PermitOpen.`, { cause });
}
