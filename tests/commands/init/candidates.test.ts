import { expect, test } from 'vitest';
import { stampOf } from '../../../src/commands/init/candidates.ts';

test.each([
  ['change', ['updated_at', 'ModifiedDate', 'LAST_UPDATE', 'lastmodified', 'updatedAt', 'UPDATEDAT', 'mtime']],
  ['creation', ['created_at', 'CreatedDate', 'date_added', 'inserted_on', 'creation_time']],
  [undefined, ['exchanged_at', 'recreated_at', 'expires_at', 'birth_date', 'next_update_at', 'password_changed_at']],
])('H-124 the stamp %s is read from %j', (stamp, names) => {
  expect(names.map(stampOf)).toEqual(names.map(() => stamp));
});
