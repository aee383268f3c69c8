name: calculator
