// Package chart tests charts/berth: what it renders, and the webhook that it
// installs, behind a real API server.
package chart
