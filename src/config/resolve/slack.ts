import { rememberSecret } from '../../errors/redact.ts';
import { checkHttpUrl } from '../http-url.ts';
import type { Place } from '../place.ts';
import type { WrittenSlack } from '../schema/notifications.ts';
import type { SlackSettings } from '../settings.ts';

export function resolveSlack(written: WrittenSlack, place: Place): SlackSettings {
  const { webhook_url: value, webhook_url_env: variable, on } = written;
  if (on.length === 0) place.warn('Nothing is posted until `on` lists `failure`, `schema_change` or `degraded`.');
  if (value !== undefined) {
    rememberSecret(value);
    place.at('webhook_url').attempt(() => checkHttpUrl(value, 'This'));
    place.warnUnused(written, ['webhook_url_env'], 'beside `webhook_url`');
    return { webhook: { value }, on };
  }
  if (variable !== undefined) return { webhook: { variable }, on };
  throw place.error('CONFIG_YAML_INVALID', 'This needs `webhook_url_env` or `webhook_url`.');
}
