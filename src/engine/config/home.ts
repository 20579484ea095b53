import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

export function userHomeOf(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir()
}

/** The folder that holds the user's config and store. */
export function homeOf(env: NodeJS.ProcessEnv): string {
  return resolve(env.OFFSHOOT_HOME || join(userHomeOf(env), '.offshoot'))
}
