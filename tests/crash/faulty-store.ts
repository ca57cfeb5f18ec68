import { openStore as openRealStore } from '../../src/stores/open-store.ts';
import type { Store } from '../../src/stores/store.ts';
import { intercept } from './fault.ts';

export const openStore: typeof openRealStore = async (destination, options): Promise<Store> => {
  const store = await openRealStore(destination, options);
  const faulty =
    (name: string) =>
    (path: string, ...rest: unknown[]) =>
      intercept('store', `${name} ${path}`, () => store[name](path, ...rest));
  const methods = ['put', 'create', 'get', 'stat', 'folders', 'move', 'remove', 'discardUploads'];
  return {
    ...Object.fromEntries(methods.map((name) => [name, faulty(name)])),
    uri: store.uri,
    can: store.can,
    close: () => store.close(),
    async *list(prefix) {
      yield* await intercept('store', `list ${prefix}`, async () => store.list(prefix));
    },
    upload(path) {
      const upload = store.upload(path);
      return {
        write: (chunks) => intercept('store', `upload ${path}`, () => upload.write(chunks)),
        publish: () => intercept('store', `publish ${path}`, () => upload.publish()),
        discard: () => upload.discard(),
      };
    },
  } as Store;
};
