/** The names that main and the preload script share. Apart from the schemas, so that the preload bundles none. */
export const CHANNELS = { call: 'offshoot:call', changes: 'offshoot:changes', intents: 'offshoot:intents' } as const
export const USER_HOME_ARGUMENT = '--offshoot-user-home='
export const PLATFORM_ARGUMENT = '--offshoot-platform='
