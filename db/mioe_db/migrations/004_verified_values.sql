-- NULL selects the default for the attribute's property or type.
ALTER TABLE attributes ADD COLUMN cardinality VARCHAR;
ALTER TABLE attributes ADD COLUMN tolerance DOUBLE;

-- The values of an agreed fact that only one source gives. It is derived from the claims, as values_json is.
ALTER TABLE facts ADD COLUMN unverified_values_json VARCHAR DEFAULT '[]';

-- One row per imported version of a table. path is absolute, and NULL for versions that earlier releases imported.
-- A source's current version is the one with the highest position.
ALTER TABLE table_sources ADD COLUMN path VARCHAR;
ALTER TABLE table_sources ADD COLUMN position INTEGER DEFAULT 0;

-- What each table source lists: a class (subject and attribute are NULL), a subject or an attribute. Both are set
-- only for a dropped value. is_origin: a table created the record. is_dropped: the current version omits it.
CREATE TABLE table_records (
    source VARCHAR NOT NULL,
    axiom VARCHAR NOT NULL,
    class_name VARCHAR NOT NULL,
    subject VARCHAR,
    attribute VARCHAR,
    is_origin BOOLEAN NOT NULL,
    is_dropped BOOLEAN NOT NULL
);

-- The names that a subject had before it was renamed.
CREATE TABLE subject_aliases (
    axiom VARCHAR NOT NULL,
    class_name VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    alias VARCHAR NOT NULL
);

CREATE TABLE wikidata_containers (
    id VARCHAR NOT NULL,
    from_entity BOOLEAN NOT NULL, -- An entity's own statements come before the rows of a table.
    parent_ids VARCHAR[] NOT NULL, -- The current P131 values.
    country_ids VARCHAR[] NOT NULL, -- The current P17 values.
    dissolved BOOLEAN NOT NULL
);

CREATE TABLE wikipedia_redirects (
    title VARCHAR NOT NULL,
    target VARCHAR NOT NULL -- Equals title where the page is not a synonym of another.
);

ALTER TABLE classes ADD COLUMN narrower_labels VARCHAR[] DEFAULT [];
ALTER TABLE subjects ADD COLUMN labels VARCHAR[] DEFAULT [];

-- Earlier catalogues accepted these labels for a whole class, although they are true of only some subjects. Each row
-- is a bundled class, labels and the subjects that they are true of (model-labelled). Other labels stay on the class.
CREATE TEMP TABLE narrower_labels AS
SELECT axiom, name AS class_name, label, string_split(lower(subject_names), '|') AS subject_names
FROM (VALUES
    ('instance_of:academic_conference', 'symposium', 'FOCS|POPL|SOSP|STOC'),
    ('instance_of:academic_journal', 'scientific journal', 'Acta Mathematica|American Economic Review|Angewandte Chemie|Annalen der Physik|Annals of Internal Medicine|Annals of Mathematics|Biometrika|Chemical Reviews|Econometrica|eLife|Inventiones Mathematicae|JAMA|Nature Genetics|Nature Medicine|Nature Neuroscience|Nature Physics|Nucleic Acids Research|Physical Review Letters|PLOS One|PNAS|Psychological Review|Reviews of Modern Physics|Scientific Reports|The BMJ|The Lancet|The New England Journal of Medicine'),
    ('instance_of:academic_journal', 'medical journal', 'Annals of Internal Medicine|JAMA|Nature Medicine|The BMJ|The Lancet|The New England Journal of Medicine'),
    ('instance_of:airport', 'international airport', 'Arlanda|Rome Fiumicino|Gatwick|Haneda|Heathrow|Malpensa|O''Hare|Paris Orly|Schiphol|Sheremetyevo|Stansted|Suvarnabhumi|Changi Airport|Charles de Gaulle Airport|Dubai International Airport|Frankfurt Airport'),
    ('instance_of:album', 'studio album', 'A Love Supreme|Abbey Road|Appetite for Destruction|Blonde on Blonde|Illmatic|Kid A|Kind of Blue|Led Zeppelin IV|Nevermind|OK Computer|Pet Sounds|Rubber Soul|Sgt. Pepper''s Lonely Hearts Club Band|The Dark Side of the Moon|The Joshua Tree|To Pimp a Butterfly'),
    ('instance_of:algorithm', 'sorting algorithm', 'bubble sort|heapsort|insertion sort|introsort|merge sort|quicksort|selection sort|Shellsort|Timsort'),
    ('instance_of:algorithm', 'search algorithm', 'binary search|breadth-first search|linear search|Dijkstra''s algorithm'),
    ('instance_of:algorithm', 'graph algorithm', 'breadth-first search|PageRank|Dijkstra''s algorithm|Kruskal''s algorithm'),
    ('instance_of:animal', 'mammal', 'aardvark|aye-aye|blue whale|cheetah|giant panda|koala|lion|meerkat|platypus|polar bear|quokka|raccoon|red fox|red panda|ring-tailed lemur|snow leopard|Tasmanian devil|tiger'),
    ('instance_of:animal', 'bird', 'bald eagle|emu'),
    ('instance_of:animal', 'marsupial', 'koala|quokka|Tasmanian devil'),
    ('instance_of:animal', 'reptile', 'Komodo dragon'),
    ('instance_of:animal', 'animal species', 'aardvark|aye-aye|bald eagle|blue whale|cheetah|emu|giant panda|koala|Komodo dragon|lion|meerkat|platypus|polar bear|quokka|raccoon|red fox|red panda|ring-tailed lemur|snow leopard|Tasmanian devil|tiger'),
    ('instance_of:arena', 'indoor arena', 'American Airlines Center|Barclays Center|Bell Centre|Chase Center|FedExForum|Fiserv Forum|Golden 1 Center|Honda Center|Madison Square Garden|Moda Center|Nippon Budokan|Prudential Center|Rogers Place|Target Center|TD Garden|United Center|Bridgestone Arena|Lanxess Arena|Little Caesars Arena|Rogers Arena|Scotiabank Arena'),
    ('instance_of:city', 'town', ''),
    ('instance_of:city', 'metropolis', 'Amsterdam|Athens|Baghdad|Bangkok|Barcelona|Beijing|Berlin|Bogotá|Boston|Budapest|Buenos Aires|Cairo|Casablanca|Chicago|Copenhagen|Frankfurt|Hamburg|Hanoi|Havana|Jakarta|Lagos|Lima|Lisbon|London|Los Angeles|Lyon|Madrid|Manchester|Marseille|Melbourne|Milan|Montreal|Moscow|Mumbai|Munich|Nairobi|Naples|Osaka|Paris|Prague|Rio de Janeiro|Rome|San Francisco|Seattle|Seoul|Shanghai|Stockholm|Sydney|Tehran|Tokyo|Toronto|Vienna|Warsaw'),
    ('instance_of:city', 'capital|capital city', 'Amsterdam|Athens|Baghdad|Bangkok|Beijing|Berlin|Bogotá|Budapest|Buenos Aires|Cairo|Copenhagen|Dublin|Hanoi|Havana|Jakarta|Lima|Lisbon|London|Madrid|Moscow|Nairobi|Oslo|Paris|Prague|Rome|Seoul|Stockholm|Tehran|Tokyo|Vienna|Warsaw'),
    ('instance_of:company', 'manufacturer', 'Adidas|BMW|Ericsson|General Motors|Honda|Huawei|IBM|Intel|Nestlé|Nintendo|Nokia|Novartis|Panasonic|Pfizer|Philips|Samsung|Siemens|Sony|Toyota|Volkswagen'),
    ('instance_of:country', 'sovereign state', 'Argentina|Austria|Brazil|Canada|Chile|China|Colombia|Egypt|France|Germany|Ghana|Greece|Hungary|India|Iran|Italy|Japan|Kenya|Mexico|Morocco|Nigeria|Norway|Pakistan|Peru|Poland|Portugal|Spain|Sweden|Thailand|Vietnam'),
    ('instance_of:data_set', 'database', 'Fashion-MNIST|ImageNet|LabelMe|MNIST|TIMIT'),
    ('instance_of:data_set', 'corpus', 'BookCorpus|Common Crawl|TIMIT|Brown Corpus'),
    ('instance_of:disease', 'infection|infectious disease', 'chickenpox|cholera|dengue|diphtheria|Ebola|gonorrhea|influenza|leprosy|malaria|measles|mumps|polio|rabies|smallpox|syphilis|tetanus|tuberculosis|typhoid'),
    ('instance_of:disease', 'disorder', 'asthma|diabetes|gout|scurvy'),
    ('instance_of:film', 'feature film', 'Amélie|Apocalypse Now|Back to the Future|Blade Runner|Citizen Kane|Dr. Strangelove|Finding Nemo|Forrest Gump|Goodfellas|Inception|Interstellar|Jurassic Park|La Dolce Vita|Pulp Fiction|Rear Window|Saving Private Ryan|Schindler''s List|Seven Samurai|Spirited Away|Taxi Driver|The Dark Knight|The Godfather|The Matrix|The Shawshank Redemption|The Terminator|Toy Story'),
    ('instance_of:first_level_administrative_division', 'state', 'Arizona|Bavaria|California|Florida|Gujarat|Jalisco|Kerala|Nevada|New South Wales|Ohio|Oregon|Queensland|Saxony|Texas'),
    ('instance_of:first_level_administrative_division', 'province', 'Alberta|Manitoba|Ontario|Sichuan'),
    ('instance_of:first_level_administrative_division', 'region', 'Andalusia|Lombardy|Tuscany'),
    ('instance_of:first_level_administrative_division', 'US state|U.S. state', 'Arizona|California|Florida|Nevada|Ohio|Oregon|Texas'),
    ('instance_of:international_organization', 'intergovernmental organization', 'African Union|Arab League|ASEAN|Council of Europe|ECOWAS|IAEA|International Labour Organization|International Monetary Fund|Interpol|Mercosur|NATO|OECD|OPEC|UNESCO|United Nations|World Bank|World Health Organization|World Trade Organization'),
    ('instance_of:international_organization', 'UN agency|United Nations agency', 'International Labour Organization|International Monetary Fund|UNESCO|UNHCR|UNICEF|World Bank|World Health Organization'),
    ('instance_of:lake', 'freshwater lake', 'Baikal|Balaton|Ladoga|Loch Ness|Saimaa|Titicaca|Vänern|Windermere|Lake Erie|Lake Garda|Lake Geneva|Lake Superior|Lake Tahoe|Lake Victoria'),
    ('instance_of:lake', 'salt lake', 'Issyk-Kul'),
    ('instance_of:library', 'national library', 'Biblioteca Nacional de España|Bibliothèque nationale de France|British Library|Library of Congress|National Diet Library'),
    ('instance_of:library', 'public library', 'Biblioteca Marciana|Bibliotheca Alexandrina|Bibliothèque Mazarine|New York Public Library'),
    ('instance_of:library', 'research library', 'Bayerische Staatsbibliothek|Beinecke|Biblioteca Ambrosiana|Biblioteca Marciana|Biblioteca Nacional de España|Bibliothèque Mazarine|Bibliothèque nationale de France|Bodleian|British Library|Library of Congress|National Diet Library|New York Public Library|Vatican Library'),
    ('instance_of:literary_work', 'novel', 'Animal Farm|Anna Karenina|Brave New World|Crime and Punishment|Don Quixote|Great Expectations|Jane Eyre|Les Misérables|Madame Bovary|Middlemarch|Moby-Dick|Nineteen Eighty-Four|One Hundred Years of Solitude|Pride and Prejudice|The Catcher in the Rye|The Great Gatsby|The Hobbit|To Kill a Mockingbird|War and Peace|Wuthering Heights'),
    ('instance_of:literary_work', 'book', 'Animal Farm|Anna Karenina|Brave New World|Crime and Punishment|Don Quixote|Great Expectations|Jane Eyre|Les Misérables|Madame Bovary|Middlemarch|Moby-Dick|Nineteen Eighty-Four|One Hundred Years of Solitude|Paradise Lost|Pride and Prejudice|The Catcher in the Rye|The Great Gatsby|The Hobbit|To Kill a Mockingbird|War and Peace|Wuthering Heights'),
    ('instance_of:literary_work', 'play', 'Hamlet|Macbeth'),
    ('instance_of:literary_work', 'poem|epic poem', 'Paradise Lost'),
    ('instance_of:literary_work', 'novella', 'Animal Farm'),
    ('instance_of:magazine', 'news magazine', 'Der Spiegel|Newsweek|Paris Match'),
    ('instance_of:magazine', 'fashion magazine', 'Cosmopolitan|Elle|GQ|Harper''s Bazaar|Vogue'),
    ('instance_of:modern_language', 'natural language|spoken language', 'Arabic|Bengali|Dutch|French|German|Hindi|Hungarian|Italian|Japanese|Korean|Marathi|Portuguese|Russian|Spanish|Swahili|Swedish|Tagalog|Telugu|Turkish|Ukrainian|Urdu|Yoruba'),
    ('instance_of:motorsport_racing_track', 'speedway', 'Daytona International Speedway|Indianapolis Motor Speedway'),
    ('instance_of:museum', 'art museum', 'Alte Pinakothek|Art Institute of Chicago|Ashmolean|Centre Pompidou|Frick Collection|Guggenheim Bilbao|Louvre|Mauritshuis|MoMA|Musée d''Orsay|Prado|State Hermitage|Tate Britain|Tate Modern|Uffizi|Metropolitan Museum of Art|Van Gogh Museum|Victoria and Albert Museum'),
    ('instance_of:museum', 'art gallery|gallery', 'Alte Pinakothek|Art Institute of Chicago|Centre Pompidou|Frick Collection|Guggenheim Bilbao|Louvre|Mauritshuis|MoMA|Musée d''Orsay|Prado|State Hermitage|Tate Britain|Tate Modern|Uffizi|Metropolitan Museum of Art|Van Gogh Museum'),
    ('instance_of:musical_group', 'rock band|rock group', 'AC/DC|Aerosmith|Arctic Monkeys|Black Sabbath|Coldplay|Depeche Mode|Iron Maiden|Led Zeppelin|Metallica|Pearl Jam|Pink Floyd|Radiohead|Rammstein|Ramones|Red Hot Chili Peppers|The Beatles|The Rolling Stones|U2'),
    ('instance_of:musical_group', 'pop group', 'ABBA|BTS|Coldplay|Depeche Mode|The Beatles'),
    ('instance_of:musical_work', 'song', 'Billie Jean|Blowin'' in the Wind|Bohemian Rhapsody|Dancing Queen|Despacito|Eleanor Rigby|Hey Jude|Like a Rolling Stone|Over the Rainbow|Purple Haze|Smells Like Teen Spirit|Stairway to Heaven|Wonderwall'),
    ('instance_of:musical_work', 'opera', 'Don Giovanni|La bohème|La traviata|Rigoletto|The Magic Flute|Tosca'),
    ('instance_of:national_park', 'nature reserve', 'Kaziranga|Kruger National Park'),
    ('instance_of:painting', 'oil painting', 'American Gothic|Girl with a Pearl Earring|Wanderer above the Sea of Fog|Impression, Sunrise|Lady with an Ermine|Las Meninas|Les Demoiselles d''Avignon|Liberty Leading the People|Mona Lisa|Nighthawks|The Garden of Earthly Delights|The Hay Wain|The Night Watch|The Persistence of Memory|The Potato Eaters|The Raft of the Medusa|The Starry Night|The Third of May 1808|Arnolfini Portrait'),
    ('instance_of:painting', 'portrait', 'Lady with an Ermine|Las Meninas|Mona Lisa|The Night Watch|Arnolfini Portrait'),
    ('instance_of:painting', 'fresco', ''),
    ('instance_of:professional_sports_league', 'football league', 'Bundesliga|Eredivisie|La Liga|NFL|Serie A|Major League Soccer|Premier League'),
    ('instance_of:professional_sports_league', 'soccer league', 'Bundesliga|Eredivisie|La Liga|Serie A|Major League Soccer|Premier League'),
    ('instance_of:professional_sports_league', 'basketball league', 'NBA|WNBA'),
    ('instance_of:programming_language', 'scripting language', 'JavaScript|Lua|Perl|PHP|Python'),
    ('instance_of:protein', 'enzyme', 'amylase|asparaginase|collagenase|factor IX|hyaluronidase|lactase|lipase|thrombin|urokinase'),
    ('instance_of:protein', 'peptide hormone', 'calcitonin|erythropoietin|glucagon|insulin|leptin|somatotropin'),
    ('instance_of:recurring_sporting_event', 'tournament', 'Africa Cup of Nations|Australian Open|Copa América|Copa Libertadores|Cricket World Cup|Davis Cup|FA Cup|FIFA World Cup|French Open|Rugby World Cup|Ryder Cup|UEFA Champions League|Masters Tournament'),
    ('instance_of:recurring_sporting_event', 'race', '24 Hours of Le Mans|Boston Marathon|Giro d''Italia|Grand National|Indianapolis 500|Kentucky Derby|London Marathon|Paris–Roubaix|Tour de France|Vuelta a España'),
    ('instance_of:recurring_sporting_event', 'championship', 'Africa Cup of Nations|Australian Open|Copa América|Copa Libertadores|Cricket World Cup|FIFA World Cup|French Open|Rugby World Cup|Super Bowl|UEFA Champions League|World Series|Masters Tournament'),
    ('instance_of:research_institute', 'laboratory|research laboratory', 'Bell Labs|CERN|DESY|Fermilab|Los Alamos National Laboratory'),
    ('instance_of:science_award', 'mathematics prize', 'Abel Prize|Fields Medal'),
    ('instance_of:science_award', 'physics prize', 'Max Planck Medal|Nobel Prize in Physics'),
    ('instance_of:sculpture', 'statue', 'Christ the Redeemer|Ecstasy of Saint Teresa|Laocoön and His Sons|Manneken Pis|Michelangelo''s David|Michelangelo''s Pietà|The Burghers of Calais|The Thinker|Venus de Milo|Winged Victory of Samothrace|Statue of Liberty'),
    ('instance_of:software', 'application|software application', 'Adobe Illustrator|Audacity|AutoCAD|Emacs|Final Cut Pro|Firefox|GIMP|Git|Google Chrome|Inkscape|IntelliJ IDEA|Internet Explorer|iTunes|LibreOffice|Microsoft Excel|Microsoft Word|Mozilla Thunderbird|MySQL|Notepad++|Photoshop|PowerPoint|Visual Studio Code|VLC|WinRAR|Wireshark|WordPress|Xcode'),
    ('instance_of:software', 'app', 'Adobe Illustrator|Audacity|AutoCAD|Emacs|Final Cut Pro|Firefox|GIMP|Google Chrome|Inkscape|IntelliJ IDEA|Internet Explorer|iTunes|LibreOffice|Microsoft Excel|Microsoft Word|Mozilla Thunderbird|Notepad++|Photoshop|PowerPoint|Visual Studio Code|VLC|WinRAR|Wireshark|Xcode'),
    ('instance_of:software', 'web browser|browser', 'Firefox|Google Chrome|Internet Explorer'),
    ('instance_of:sports_award', 'sports trophy|trophy', 'Ballon d''Or|European Golden Shoe|FIFA Puskás Award|Gold Glove|Hobey Baker Award|John R. Wooden Award|Maxwell Award|NBA Most Valuable Player|Roberto Clemente Award|Silver Slugger|Super Bowl MVP|Conn Smythe Trophy|Hart Memorial Trophy|Heisman Trophy|Kopa Trophy|Vezina Trophy'),
    ('instance_of:sports_award', 'football award', 'Ballon d''Or|Brownlow Medal|European Golden Shoe|FIFA Puskás Award|Maxwell Award|Super Bowl MVP|Heisman Trophy|Kopa Trophy'),
    ('instance_of:sports_organization', 'sports team|team', 'AC Milan|Arsenal|Aston Villa|Atlético Madrid|Bayern Munich|Benfica|Boca Juniors|Borussia Dortmund|Boston Bruins|Boston Celtics|Boston Red Sox|Chelsea FC|Chennai Super Kings|Chicago Bulls|Chicago Cubs|Dallas Cowboys|Detroit Red Wings|Edmonton Oilers|FC Barcelona|Feyenoord|Flamengo|Galatasaray|Golden State Warriors|Green Bay Packers|Houston Astros|Inter Milan|Juventus|Kansas City Chiefs|Liverpool FC|Los Angeles Dodgers|Los Angeles Lakers|Manchester City|Manchester United|Miami Heat|Montreal Canadiens|Mumbai Indians|New England Patriots|New York Knicks|New York Mets|New York Yankees|Paris Saint-Germain|Philadelphia Eagles|Pittsburgh Penguins|Pittsburgh Steelers|Real Madrid|San Antonio Spurs|San Francisco 49ers|Toronto Maple Leafs|Toronto Raptors|Tottenham Hotspur'),
    ('instance_of:sports_organization', 'football club|club|sports club|soccer club|soccer team', 'AC Milan|Arsenal|Aston Villa|Atlético Madrid|Bayern Munich|Benfica|Boca Juniors|Borussia Dortmund|Chelsea FC|FC Barcelona|Feyenoord|Flamengo|Galatasaray|Inter Milan|Juventus|Liverpool FC|Manchester City|Manchester United|Paris Saint-Germain|Real Madrid|Tottenham Hotspur'),
    ('instance_of:sports_organization', 'football team', 'AC Milan|Arsenal|Aston Villa|Atlético Madrid|Bayern Munich|Benfica|Boca Juniors|Borussia Dortmund|Chelsea FC|Dallas Cowboys|FC Barcelona|Feyenoord|Flamengo|Galatasaray|Green Bay Packers|Inter Milan|Juventus|Kansas City Chiefs|Liverpool FC|Manchester City|Manchester United|New England Patriots|Paris Saint-Germain|Philadelphia Eagles|Pittsburgh Steelers|Real Madrid|San Francisco 49ers|Tottenham Hotspur'),
    ('instance_of:sports_organization', 'basketball team', 'Boston Celtics|Chicago Bulls|Golden State Warriors|Los Angeles Lakers|Miami Heat|New York Knicks|San Antonio Spurs|Toronto Raptors'),
    ('instance_of:sports_organization', 'baseball team', 'Boston Red Sox|Chicago Cubs|Houston Astros|Los Angeles Dodgers|New York Mets|New York Yankees'),
    ('instance_of:sports_organization', 'hockey team', 'Boston Bruins|Detroit Red Wings|Edmonton Oilers|Montreal Canadiens|Pittsburgh Penguins|Toronto Maple Leafs'),
    ('instance_of:stadium', 'football stadium', 'Anfield|Camp Nou|Estadio Azteca|Hampden Park|La Bombonera|Lambeau Field|Maracanã|Mestalla|Old Trafford|Parc des Princes|San Siro|Soldier Field|Stade de France|Stamford Bridge|Emirates Stadium|Wembley Stadium'),
    ('instance_of:stadium', 'ballpark|baseball stadium', 'Fenway Park|Wrigley Field|Dodger Stadium'),
    ('instance_of:television_series', 'sitcom', 'Frasier|How I Met Your Mother|Seinfeld|The Big Bang Theory|The Simpsons'),
    ('instance_of:tourist_attraction', 'landmark', 'Angkor Wat|Arc de Triomphe|Big Ben|Brandenburg Gate|Chichen Itza|Colosseum|Eiffel Tower|Empire State Building|Golden Gate Bridge|Leaning Tower of Pisa|Machu Picchu|Neuschwanstein Castle|Notre-Dame de Paris|Parthenon|Sagrada Família|Stonehenge|Sydney Opera House|Taj Mahal|Tower Bridge|Trevi Fountain'),
    ('instance_of:tourist_attraction', 'monument', 'Angkor Wat|Arc de Triomphe|Big Ben|Brandenburg Gate|Colosseum|Eiffel Tower|Leaning Tower of Pisa|Notre-Dame de Paris|Parthenon|Sagrada Família|Stonehenge|Taj Mahal|Trevi Fountain'),
    ('instance_of:type_of_chemical_entity', 'chemical compound|compound', 'acetic acid|acetone|acetylene|ammonia|aspirin|benzene|butane|caffeine|calcium carbonate|carbon dioxide|chloroform|ethanol|ethylene|formaldehyde|glucose|glycerol|hydrogen peroxide|methane|methanol|nitric acid|nitrous oxide|phenol|propane|sodium chloride|sodium hydroxide|sucrose|sulfuric acid|toluene|urea|water'),
    ('instance_of:type_of_chemical_entity', 'molecule', 'acetic acid|acetone|acetylene|ammonia|aspirin|benzene|butane|caffeine|carbon dioxide|chloroform|ethanol|ethylene|formaldehyde|glucose|glycerol|hydrogen peroxide|methane|methanol|nitric acid|nitrous oxide|phenol|propane|sucrose|sulfuric acid|toluene|urea|water'),
    ('instance_of:type_of_chemical_entity', 'organic compound', 'acetic acid|acetone|acetylene|aspirin|benzene|butane|caffeine|chloroform|ethanol|ethylene|formaldehyde|glucose|glycerol|methane|methanol|phenol|propane|sucrose|toluene|urea'),
    ('instance_of:type_of_musical_instrument', 'string instrument|stringed instrument', 'banjo|cello|guitar|harp|harpsichord|mandolin|piano|sitar|ukulele|viola|violin'),
    ('instance_of:type_of_musical_instrument', 'wind instrument', 'bassoon|clarinet|flute|oboe|saxophone|trombone|trumpet|tuba'),
    ('instance_of:type_of_musical_instrument', 'percussion instrument', 'xylophone'),
    ('instance_of:type_of_sport', 'team sport', 'baseball|basketball|cricket|curling|hurling|ice hockey|lacrosse|netball|rugby union|soccer|softball|volleyball'),
    ('instance_of:type_of_sport', 'martial art', 'judo|karate|sumo|taekwondo'),
    ('instance_of:type_of_sport', 'ball game', 'baseball|basketball|cricket|golf|hurling|lacrosse|netball|rugby union|soccer|softball|table tennis|tennis|volleyball'),
    ('instance_of:university', 'college', 'Caltech|Carnegie Mellon|Cornell|Dartmouth|Georgia Tech|Harvard|Johns Hopkins|MIT|NYU|Princeton|Purdue|Rutgers|Stanford|UC Berkeley|UCLA|Yale|Columbia University|Imperial College London|University of Chicago'),
    ('instance_of:university', 'research university', 'Caltech|Carnegie Mellon|Cornell|Dartmouth|EPFL|ETH Zurich|Georgia Tech|Harvard|Johns Hopkins|KAIST|KU Leuven|McGill|MIT|NYU|Princeton|Purdue|Rutgers|Stanford|Technion|Tsinghua|UC Berkeley|UCLA|Yale|Columbia University|Imperial College London|University of Bologna|University of Cambridge|University of Chicago|University of Oxford|University of Toronto'),
    ('instance_of:university', 'private university', 'Caltech|Carnegie Mellon|Cornell|Dartmouth|Harvard|Johns Hopkins|MIT|NYU|Princeton|Stanford|Yale|Columbia University|University of Chicago'),
    ('instance_of:university', 'public university', 'EPFL|ETH Zurich|Georgia Tech|KAIST|McGill|Purdue|Rutgers|Technion|Tsinghua|UC Berkeley|UCLA|Imperial College London|University of Bologna|University of Cambridge|University of Oxford|University of Toronto'),
    ('subclass_of:activity', 'hobby|pastime', 'acting|angling|beekeeping|baking|birdwatching|blogging|camping|caving|collecting|cooking|crocheting|dancing|drawing|embroidery|foraging|gardening|hiking|hunting|jogging|knitting|podcasting|quilting|reading|sewing|sightseeing|singing|snorkeling|stargazing|traveling|walking|woodworking|writing'),
    ('subclass_of:activity', 'physical activity', 'caving|dancing|gardening|hiking|jogging|snorkeling|walking'),
    ('subclass_of:activity', 'outdoor activity', 'angling|birdwatching|camping|caving|foraging|gardening|hiking|hunting|jogging|snorkeling|stargazing|sunbathing|walking'),
    ('subclass_of:animal_organ', 'internal organ', 'bladder|brain|esophagus|gallbladder|heart|intestine|kidney|larynx|liver|lung|ovary|pancreas|spleen|stomach|thyroid|trachea|uterus'),
    ('subclass_of:astronomical_object', 'celestial body|astronomical body|heavenly body', 'asteroid|black hole|brown dwarf|comet|dwarf planet|exoplanet|gas giant|magnetar|meteoroid|neutron star|protostar|pulsar|quasar|terrestrial planet|red giant|supergiant|white dwarf'),
    ('subclass_of:award', 'prize', 'BAFTA|Emmy|Golden Globe|Grammy|Latin Grammy|Olympic medal|Oscar|Hugo Award|Nobel Prize|Pulitzer Prize|Tony Award'),
    ('subclass_of:biological_process', 'physiological process', 'apoptosis|autophagy|cell division|digestion|endocytosis|excretion|fertilization|germination|glycolysis|meiosis|metabolism|metamorphosis|mitosis|photosynthesis|reproduction|respiration|transpiration'),
    ('subclass_of:biological_process', 'cellular process', 'apoptosis|autophagy|cell division|DNA replication|endocytosis|glycolysis|meiosis|metabolism|mitosis|photosynthesis|respiration|transcription'),
    ('subclass_of:biological_process', 'bodily function', 'digestion|excretion|metabolism|reproduction|respiration'),
    ('subclass_of:body_of_water', 'waterway', 'canal|estuary|fjord|river'),
    ('subclass_of:chemical_process', 'chemical reaction|reaction', 'alkylation|calcination|combustion|corrosion|cracking|electrolysis|esterification|fermentation|gasification|halogenation|hydrogenation|hydrolysis|neutralization|nitration|oxidation|polymerization|pyrolysis|saponification|vulcanization'),
    ('subclass_of:color', 'hue', 'blue|crimson|cyan|green|indigo|magenta|maroon|mauve|navy blue|pink|purple|red|scarlet|teal|turquoise|yellow'),
    ('subclass_of:color', 'shade', 'beige|crimson|cyan|gray|indigo|magenta|maroon|mauve|navy blue|pink|scarlet|teal|turquoise'),
    ('subclass_of:creative_work', 'work of art|artwork', 'caricature|collage|etching|figurine|fresco|illustration|engraving|lithograph|mosaic|mural|painting|portrait|sculpture|statue|still life|tapestry|altarpiece|watercolor|woodcut'),
    ('subclass_of:creative_work', 'literary work|work of literature', 'anthology|autobiography|ballad|biography|elegy|epic poem|essay|fable|fairy tale|graphic novel|haiku|libretto|memoir|novel|novella|nursery rhyme|ode|parable|poem|short story|stage play|tragedy|travelogue'),
    ('subclass_of:disease', 'disorder', 'anemia|appendicitis|arthritis|asthma|bronchitis|cirrhosis|colitis|conjunctivitis|cystitis|dementia|diabetes|eczema|emphysema|encephalitis|epilepsy|gastritis|glaucoma|hepatitis|leukemia|meningitis|myocarditis|nephritis|osteoporosis|pancreatitis|psoriasis|sinusitis'),
    ('subclass_of:disease', 'infection', 'influenza|pneumonia|tuberculosis'),
    ('subclass_of:facility', 'building', 'art gallery|barn|barracks|casino|cinema|clinic|concert hall|courthouse|data center|dormitory|factory|fire station|granary|greenhouse|hangar|hospital|hostel|hotel|library|lighthouse|museum|nursing home|observatory|opera house|parking garage|planetarium|police station|post office|prison|sawmill|shopping mall|theater|train station|warehouse'),
    ('subclass_of:facility', 'establishment', 'art gallery|brewery|cafeteria|casino|cinema|clinic|distillery|factory|gas station|gym|hospice|hospital|hostel|hotel|library|museum|nightclub|nursing home|pharmacy|prison|restaurant|supermarket|theater|winery'),
    ('subclass_of:facility', 'venue', 'art gallery|casino|cinema|concert hall|ice rink|nightclub|opera house|stadium|theater|velodrome'),
    ('subclass_of:food', 'dish', 'burrito|chowder|dumpling|hamburger|hot dog|kebab|lasagna|meatball|noodles|omelette|paella|pancake|pasta|pie|pizza|risotto|sandwich|soup|steak|sushi|taco|waffle'),
    ('subclass_of:geographical_feature', 'landform', 'archipelago|atoll|canyon|cave|impact crater|island|mountain|mountain range|peninsula|plain|plateau|rift valley|river delta|sinkhole|volcano|waterfall'),
    ('subclass_of:geographical_feature', 'natural feature', 'archipelago|atoll|canyon|cave|continent|coral reef|desert|glacier|ice sheet|impact crater|island|mountain|mountain range|drainage basin|peninsula|plain|plateau|rainforest|rift valley|river delta|mangrove forest|sinkhole|volcano|waterfall'),
    ('subclass_of:geographical_feature', 'geological feature', 'atoll|canyon|cave|impact crater|mountain|mountain range|plateau|rift valley|river delta|sinkhole|volcano'),
    ('subclass_of:geographical_feature', 'land feature', 'archipelago|atoll|canyon|cave|continent|desert|impact crater|island|mountain|mountain range|drainage basin|peninsula|plain|plateau|rift valley|river delta|sinkhole|volcano'),
    ('subclass_of:machine', 'appliance|household appliance', 'blender|dishwasher|refrigerator|vacuum cleaner|sewing machine|washing machine'),
    ('subclass_of:material', 'building material', 'asphalt|bamboo|brick|cast iron|cement|clay|concrete|fiberglass|glass|limestone|marble|grout|plaster|plywood|sandstone|steel|wood'),
    ('subclass_of:material', 'raw material', 'bamboo|clay|cork|cotton|limestone|rubber|silk|wood|wool'),
    ('subclass_of:measuring_instrument', 'gauge', 'altimeter|ammeter|anemometer|barometer|hygrometer|manometer|odometer|speedometer|tachometer|thermometer|voltmeter'),
    ('subclass_of:medical_device', 'medical equipment', 'colonoscope|defibrillator|hearing aid|inhaler|nebulizer|otoscope|stethoscope|urinary catheter|ventilator'),
    ('subclass_of:medical_device', 'medical instrument|medical tool', 'colonoscope|otoscope|stethoscope'),
    ('subclass_of:medical_device', 'medical implant', 'cochlear implant|dental implant|pacemaker|stent'),
    ('subclass_of:organization', 'institution', 'air force|army|bank|central bank|charity|city council|college|music school|court|credit union|foundation|government|kindergarten|learned society|ministry|navy|parliament|pension fund|police force|research institute|school|seminary|senate|stock exchange|tax authority|think tank|government agency|tribunal|university'),
    ('subclass_of:problem', 'social problem|social issue', 'corruption|famine|homelessness|illiteracy|poverty|unemployment'),
    ('subclass_of:problem', 'environmental problem|environmental issue', 'deforestation|overfishing|pollution'),
    ('subclass_of:protein', 'enzyme', 'amylase|helicase|kinase|lipase|phosphatase|polymerase|protease'),
    ('subclass_of:science', 'natural science', 'anatomy|astronomy|biochemistry|biology|botany|chemistry|climatology|ecology|entomology|genetics|geology|hydrology|immunology|meteorology|microbiology|neuroscience|oceanography|paleontology|pharmacology|physics|physiology|seismology|virology|zoology'),
    ('subclass_of:science', 'social science', 'economics|psychology|sociology'),
    ('subclass_of:scientific_instrument', 'laboratory instrument|laboratory equipment|lab equipment', 'cloud chamber|electron microscope|interferometer|mass spectrometer|microscope|oscilloscope|spectrometer'),
    ('subclass_of:scientific_instrument', 'optical instrument', 'interferometer|microscope|spectrometer|telescope'),
    ('subclass_of:software', 'application|software application', 'ad blocker|antivirus|chatbot|chess engine|content management system|database management system|debugger|digital audio workstation|email client|emulator|file manager|IDE|image editor|instant messenger|media player|password manager|screen reader|spell checker|spreadsheet|text editor|version control system|disassembler|web browser|web crawler|web server|word processor|accounting software|presentation software'),
    ('subclass_of:sport', 'team sport', 'baseball|basketball|curling|field hockey|handball|ice hockey|lacrosse|netball|rugby|soccer|softball|volleyball|water polo'),
    ('subclass_of:theory', 'scientific theory', 'behaviorism|classical mechanics|Darwinism|quantum mechanics|relativity|supersymmetry|string theory'),
    ('subclass_of:theory', 'physical theory', 'classical mechanics|quantum mechanics|relativity|supersymmetry|string theory'),
    ('subclass_of:tool', 'hand tool', 'awl|axe|chisel|crowbar|hacksaw|hammer|handsaw|hoe|knife|mallet|paintbrush|pickaxe|pliers|rake|rasp|scissors|screwdriver|shovel|sickle|sledgehammer|trowel|tweezers|vise|wrench'),
    ('subclass_of:tool', 'power tool', 'chainsaw|drill'),
    ('subclass_of:tool', 'utensil', 'knife')
) AS bundled (class_id, moved_labels, subject_names)
JOIN classes ON iri = 'urn:mioe:' || class_id, unnest(string_split(moved_labels, '|')) AS moved (label)
WHERE list_contains(labels, label);

-- A renamed subject keeps its article title.
CREATE TEMP TABLE subject_labels AS
SELECT axiom, class_name, name, list(label ORDER BY label) AS labels
FROM subjects JOIN narrower_labels USING (axiom, class_name)
WHERE list_has_any(subject_names, [lower(name), lower(nullif(wikipedia, ''))])
GROUP BY ALL;

UPDATE subjects SET labels = own.labels
FROM subject_labels own
WHERE (subjects.axiom, subjects.class_name, subjects.name) = (own.axiom, own.class_name, own.name);

UPDATE classes SET
    labels = list_filter(classes.labels, lambda label: NOT list_contains(moved.labels, label)),
    narrower_labels = list_filter(classes.labels, lambda label: list_contains(moved.labels, label))
FROM (SELECT axiom, class_name, list(label) AS labels FROM narrower_labels GROUP BY ALL) moved
WHERE (classes.axiom, classes.name) = (moved.axiom, moved.class_name);

DROP TABLE subject_labels;
DROP TABLE narrower_labels;
