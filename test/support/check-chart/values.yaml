port: 8080
pullPolicy: IfNotPresent
