// The launcher again, now on Electron's Node. The channel to the first one closes however that ends, SIGKILL included.
const hangUp = () => process.kill(process.pid, 'SIGHUP')

if (!process.connected) hangUp()
process.once('disconnect', hangUp)
process.channel?.unref()

await import('./offshoot.js')
