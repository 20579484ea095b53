@echo off
rem The offshoot command of a packaged app: the usual launcher, on the Node inside Electron.
setlocal
set ELECTRON_RUN_AS_NODE=1
"%~dp0..\..\Offshoot.exe" "%~dp0..\app\build\offshoot.js" %*
exit /b %errorlevel%
