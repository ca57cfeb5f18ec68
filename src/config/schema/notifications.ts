import * as z from 'zod/mini';
import { block, defaulted, name, optional } from './values.ts';

const slackSchema = block({
  webhook_url: optional(name, 'The incoming webhook. It is a secret: prefer `webhook_url_env`.'),
  webhook_url_env: optional(name, 'The environment variable that holds the webhook URL.'),
  on: defaulted(z.array(z.enum(['failure', 'schema_change', 'degraded'])), [], 'Which runs are posted.'),
});

export const notificationsSchema = block({ slack: optional(slackSchema, 'One message for each matching run.') });

export type WrittenSlack = z.output<typeof slackSchema>;
