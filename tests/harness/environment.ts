/** Nothing of the developer's own reaches a child, and cloud SDKs do not look for credentials on a metadata address. */
export function bareEnvironment(home: string): NodeJS.ProcessEnv {
  return { PATH: process.env.PATH, HOME: home, AWS_EC2_METADATA_DISABLED: 'true', METADATA_SERVER_DETECTION: 'none' };
}
