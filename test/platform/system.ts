/** System calls that touch nothing. `calls` lists what was run, signalled or slept. Names ignore letter case, as on Windows. */
export function fakeSystem({ env = {}, files = [], prints = '', temp = '/tmp', groups = [] } = {}) {
  const calls = []
  const same = (a, b) => a.toLowerCase() === b.toLowerCase()
  const run = (argv) => {
    calls.push(argv)
    return typeof prints === 'function' ? prints(argv) : prints
  }
  return {
    calls,
    env: new Proxy(env, { get: (_, name) => Object.entries(env).find(([key]) => same(key, String(name)))?.[1] }),
    tempFolder: () => temp,
    exists: (path) => files.some((file) => same(file, path)),
    run,
    runAsync: async (argv) => run(argv),
    signal: (pid, signal) => (pid > 0 || groups.includes(-pid)) && calls.push([signal, pid]) > 0,
    sleep: (ms) => calls.push(['sleep', ms]),
  }
}
